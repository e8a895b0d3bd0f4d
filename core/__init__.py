"""Data, forests, rules, selection and measures: no Java, no Qt, no files."""
