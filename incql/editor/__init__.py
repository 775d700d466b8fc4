"""The language server. It shows what the parser and `lint` find, and analyses nothing itself."""
