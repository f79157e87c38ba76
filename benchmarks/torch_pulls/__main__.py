from benchmarks.known_answers import main
from benchmarks.torch_pulls.recording import record_all

main("torch_pulls", record_all, "PYTHON", "with script/torch-env's")
