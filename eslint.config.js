import js from '@eslint/js';
import globals from 'globals';

const DASHBOARD = 'http/dashboard/assets/**/*.js';
const MARKUP = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc'];

export default [
  { ignores: ['build/', 'build-*/', 'data/', '.cache/'] },
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2023 },
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: 'error',
      'no-shadow': 'error',
      'no-unused-vars': ['error', { ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: [DASHBOARD], languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: [DASHBOARD],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': [
        'error',
        ...MARKUP.map((property) => ({ property, message: 'Build elements with lib/dom.js.' })),
      ],
    },
  },
];
