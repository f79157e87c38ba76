"""Pull requests with known answers, built for real with GCC and clang. The project is leveldb, given by its path."""
