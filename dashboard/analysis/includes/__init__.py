"""What a C or C++ build spends on its headers, and what each #include adds to that."""
