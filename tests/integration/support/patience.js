/** A time limit that only ends a test that would hang. A server under a sanitizer gets ten times as long. */
export const patience = (milliseconds) => milliseconds * (process.env.SECTIONAL_SANITIZED ? 10 : 1);
