#include <catch2/catch.hpp>

#include <array>

#include "tests/query/js/test_sandbox.hpp"

namespace sectional {
namespace {

using Catch::Contains;
using Catch::StartsWith;

TEST_CASE_METHOD(TestSandbox, "a source is a function expression, after any helpers") {
  for (const char* source : {
           "function(doc){emit(doc.n,2)}",
           "function (doc) { emit(doc.n, 2); };; // the end",
           "/* function (x) */ function /* here */ (doc) { emit(doc.n, 2); }\n/* end */",
           "(function (doc) { emit(doc.n, 2); })",
           "({ n, missing }) => emit(n, missing?.x ?? 2)",
           "const two = 2\nfunction (doc) { [doc.n].forEach(function (n) { emit(n, two); }); }",
           "var f = function () { return 'function (' }; function g() { return 2 } function (doc) { emit(doc.n, g()) }",
       }) {
    CAPTURE(source);
    CHECK(emitted(source, R"({"n":1})") == "[[1,2]]");
    CHECK_FALSE(sandbox.compile_error({"owner", "", source}));
  }
}

TEST_CASE_METHOD(TestSandbox, "a source that is not a function is refused with the cause") {
  const auto cause = [&](const char* source) { return sandbox.compile_error({"owner", "", source}).value_or("none"); };
  CHECK_THAT(cause("function (doc) { emit(a b) }"), Contains("SyntaxError") && Contains("'b'"));
  CHECK_THAT(cause("absent(); function (doc) {}"), Contains("ReferenceError"));
  CHECK_THAT(cause("}); (function () {"), Contains("SyntaxError"));
  for (const char* source : {"", "42", "function named(doc) {}"}) CHECK_THAT(cause(source), Contains("must end with"));
  CHECK_THAT(error_from([&] { emitted("function ("); }), StartsWith("compilation_error") && Contains("db/view"));

  settings.script_timeout_ms.assign("100");
  CHECK_THAT(cause("for (;;); function (doc) {}"), Contains("timed out"));
}

TEST_CASE_METHOD(TestSandbox, "emitted values become JSON as in CouchDB") {
  CHECK(emitted("function () { emit(); emit(NaN, new Date(0)); emit([undefined], {a: undefined, b: -0}); }") ==
        R"([[null,null],[null,"1970-01-01T00:00:00.000Z"],[[null],{"b":0}]])");
  CHECK(value_of("doc.s", R"({"s":"é\u0000\n😀\\ud800"})") == R"("é\u0000\n😀\\ud800")");
  CHECK(value_of("doc.s.slice(0, 1)", R"({"s":"😀"})") == R"("\ufffd")");
  CHECK(value_of("[sum([1, 2]), isArray([]), toJSON({a: 1})]") == R"([3,true,"{\"a\":1}"])");
}

TEST_CASE_METHOD(TestSandbox, "scripts that map jointly have their own documents, results and errors") {
  const std::vector<std::string> documents{R"({"n":1})", R"({"n":2})"};
  const auto map_beside = [&](const std::string& source) {
    const Script other{"owner", "", source};
    const Script plain{"owner", "", "function (doc) { if (doc.n == 1) throw 'no'; emit(doc.n, typeof leak); }"};
    std::array<Sandbox::Thrown, 3> thrown;
    std::vector<Sandbox::MapCall> calls{
        {other, std::span(documents).subspan(1), thrown[0]}, {other, {}, thrown[1]}, {plain, documents, thrown[2]}};
    auto budget = Budget::until(Clock::now() + std::chrono::minutes(1));
    sandbox.map_jointly(calls, budget);
    CHECK(calls[1].results.empty());
    CHECK(calls[2].results == std::vector<std::string>{"[]", R"([[2,"undefined"]])"});
    CHECK(thrown[0].empty());
    CHECK(thrown[2] == Sandbox::Thrown{{0, "The function threw no"}});
    return calls[0].results;
  };
  CHECK_THAT(error_from([&] { map_beside("function ("); }), Contains("does not compile"));
  CHECK(map_beside("function (doc) { leak = 1; emit(doc.n, 0); }") == std::vector<std::string>{"[[2,0]]"});
}

TEST_CASE_METHOD(TestSandbox, "a script gives the same rows and errors after any other as it does alone") {
  const std::vector<std::string> documents{R"({"n":1,"l":[2,1],"o":{"x":[]}})", R"({"n":2,"l":[],"o":{}})"};
  std::vector<Script> scripts;
  for (const std::string body : {
           "emit(doc, doc.l.map((n) => n + 1).concat([[3]], doc.l))",
           "emit([Array.isArray(doc.l), Object.keys(doc.o), [...doc.l], `${doc.l}`, doc.hasOwnProperty('n')], 0)",
           "emit(doc.l.reduce((a, b) => a + b), 0)",
           "doc.n = 5; doc.o.y = 1; emit(doc, 0)",
           "emit(doc.l.sort(), 0)",
           "emit([doc.l instanceof Array, doc.o instanceof Object], 0)",
           "emit(doc.l.constructor === Array, 0)",
           "Array.prototype.last = function () { return this.at(-1); }; emit(doc.l.last(), 0)",
           "doc.__proto__.mark = 1; emit(doc.o.mark, 0)",
           "Object.getPrototypeOf(doc.l).toJSON = () => 'changed'; emit(0, 0)",
           "emit([typeof doc.l.last, typeof doc.mark, typeof doc.o === 'object'], 0)",
       }) {
    scripts.push_back({"owner", "", "function (doc) { " + body + "; }"});
  }
  for (const auto& first : scripts) {
    for (const auto& second : scripts) {
      CAPTURE(first.source, second.source);
      std::array<Sandbox::Thrown, 3> thrown;
      std::vector<Sandbox::MapCall> calls{{first, documents, thrown[0]}, {second, documents, thrown[1]}};
      auto budget = Budget::until(Clock::now() + std::chrono::minutes(1));
      sandbox.map_jointly(calls, budget);
      CHECK(calls[1].results == sandbox.map({"another owner", "", second.source}, documents, &thrown[2]));
      CHECK(thrown[1] == thrown[2]);
    }
  }
}

TEST_CASE_METHOD(TestSandbox, "a script with no documents in a joint call leaves no answer for the next call") {
  const std::vector<std::string> documents{R"({"n":1})"};
  const Script plain{"owner", "", "function (doc) { emit(doc.n, 0); }"};
  const Script broken{"owner", "", "function ("};
  for (int round = 0; round < 2; ++round) {
    Sandbox::Thrown thrown;
    std::vector<Sandbox::MapCall> calls{{plain, documents, thrown}, {broken, {}, thrown}};
    auto budget = Budget::until(Clock::now() + std::chrono::minutes(1));
    sandbox.map_jointly(calls, budget);
    CHECK(calls[0].results == std::vector<std::string>{"[[1,0]]"});
  }
}

TEST_CASE_METHOD(TestSandbox, "a document is read-only") {
  const std::string document = R"({"n":1,"o":{"x":1},"l":[2,1]})";
  for (const std::string change : {"doc.n = 5", "doc.o['x'] += 1", "doc.n++", "--doc.l[0]", "delete doc.o",
                                   "[doc.n] = [7]", "doc.z ||= 1", "doc.l.length = 0"}) {
    CAPTURE(change);
    CHECK(value_of("(" + change + ", doc)", document) == document);
  }
  CHECK(value_of("doc.l.sort()", document) == "threw");
  CHECK(value_of("Object.assign(doc, {n: 2})", document) == "threw");
}

TEST_CASE_METHOD(TestSandbox, "a document on which the script throws is skipped, in a batch of any size") {
  std::vector<std::string> documents;
  std::vector<std::string> expected;
  for (int n = 0; n < 3000; ++n) {
    documents.push_back(R"({"n":)" + std::to_string(n) + R"(,"pad":")" + std::string(n == 7 ? 900'000 : 200, 'x') +
                        "\"}");
    expected.push_back(n % 1000 == 1 ? "[]" : "[[" + std::to_string(n) + ",null]]");
  }
  const Script script{"owner", "", "function (doc) { emit(doc.n); if (doc.n % 1000 === 1) throw {no: 1}; }"};
  CHECK(sandbox.map(script, documents) == expected);
  CHECK(value_of("(function again() { again(); again(); })()") == "threw");
  CHECK(value_of("(a => a.a = a)({})") == "threw");
}

TEST_CASE_METHOD(TestSandbox, "require resolves paths, loads a module once, and survives cycles") {
  const std::string modules = R"js({"views":{"lib":{
    "a": "exports.early = 1; exports.b = require('./deep/b'); // end",
    "deep": {"b": "module.exports = [module.id, require('../a').early]"}}}})js";
  const auto emit = [&](const std::string& arguments) {
    return emitted("() => emit(" + arguments + ")", "{}", modules);
  };
  CHECK(emit("require('views/lib/a').b, require('views/lib/a') === require('./views/lib/a')") ==
        R"([[["views/lib/deep/b",1],true]])");
  for (const std::string path : {"views/lib/absent", "views/lib", "../views/lib/a", "constructor/name", "fs"}) {
    CHECK(emit("require('" + path + "')") == "[]");
  }
}

TEST_CASE_METHOD(TestSandbox, "index and reduce pass their arguments") {
  const std::string document = R"({"t":"text"})";
  const Script indexer{"owner", "", "function (doc) { index('a', doc.t, {store: true}); index('b', 1); emit(1); }"};
  CHECK(sandbox.index(indexer, {&document, 1}).at(0) == R"([["a","text",{"store":true},null],["b",1,null,null]])");

  auto budget = Budget::unlimited();
  const auto reduce = [&](const char* source) {
    return sandbox.reduce({"owner", "", source}, "null", "[1]", true, budget);
  };
  CHECK(reduce("(...all) => all") == "[null,[1],true]");
  CHECK(reduce("() => {}") == "null");
  CHECK(reduce("() => { throw 1; }") == "null");
}

TEST_CASE_METHOD(TestSandbox, "tampering with the globals cannot corrupt a result") {
  const auto after = [&](const std::string& change) { return emitted(change + "; function () { emit(1, 2); }"); };
  CHECK(after("JSON.stringify = () => '}{'; JSON.parse = null; Date.now = null") == "[[1,2]]");
  CHECK(after("Array.prototype.push = Array.prototype.join = String.prototype.slice = null") == "[[1,2]]");
  CHECK(after("Array.prototype.toJSON = () => 7") == "[]");
  CHECK(after("Object.prototype.toJSON = function () { return this.length === 2 ? 'x' : this; }") == "[]");
  CHECK(emitted("String.prototype.slice = () => ({toString: () => '\\nr[[6,6]]'}); () => { log(1); throw 1; }") ==
        "[]");

  const auto nested = [&](int depth) {
    return value_of("Array(" + std::to_string(depth) + ").fill().reduce(a => [a], 0)");
  };
  CHECK(nested(998).size() == 2 * 998 + 1);
  CHECK(nested(999) == "threw");
}

TEST_CASE_METHOD(TestSandbox, "scripts of different owners share no state") {
  const std::string document = "{}";
  const std::string source = "() => emit(Object.prototype.calls = (({}).calls ?? 0) + 1)";
  const auto run = [&](const std::string& owner) { return sandbox.map({owner, "", source}, {&document, 1}).at(0); };
  CHECK(run("a") == "[[1,null]]");
  CHECK(run("a") == "[[2,null]]");
  CHECK(run("b") == "[[1,null]]");

  SECTION("and only so many contexts are kept") {
    for (int other = 0; other < 140; ++other) run(std::to_string(other));
    CHECK(run("a") == "[[1,null]]");
  }
}

}  // namespace
}  // namespace sectional
