from benchmarks.cpp_pulls.recording import record_all
from benchmarks.known_answers import main

main("cpp_pulls", record_all, "LEVELDB", "from this git clone")
