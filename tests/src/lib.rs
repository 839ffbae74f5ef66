//! Support for the tests that go through the real compiler.
