"""Formulas as vector machine code: lanes, control flow, the compiler and threads."""
