import json

import pytest

from tests.ingest.formats.inputs import one_of_each, read, rows, zipped

HEADER = "dev,name,batch_size,accuracy,calls_captured,graph_breaks,compilation_latency\n"
ACCURACY = HEADER + "xpu,Bert,1,pass,700,4,31.5\nxpu,Huge,0,timeout,0,0,0\nxpu,T5,1,fail_accuracy,90,0,12.25\n"


def models(results):
    return [(one.name, one.outcome, one.compile_seconds, one.graph_breaks) for one in results.measurements]


def test_a_time_out_or_a_row_of_zeros_is_an_outcome_and_not_a_fast_compile():
    assert models(read(ACCURACY)) == [("Bert", "passed", 31.5, 4), ("Huge", "timeout", None, None),
                                      ("T5", "failed", 12.25, 0)]  # fmt: skip
    performance = "dev,name,batch_size,speedup,compilation_latency,graph_breaks\nxpu,A,4,1.2,80,0\nxpu,B,0,0.0,0,0\n"
    assert models(read(performance)) == [("A", "passed", 80, 0), ("B", "failed", None, None)]
    assert models(read("dev,name,batch_size,speedup\nxpu,B,0,0.0\n")) == [("B", "failed", None, None)]


def test_params_come_from_the_path():
    path = "timm_models/amp_bf16/inductor_timm_models_amp_bf16_training_xpu_accuracy.csv"
    expected = {"suite": "timm_models", "dtype": "amp_bf16", "mode": "training", "scenario": "accuracy"}
    assert read(zipped({path: ACCURACY})).measurements[0].params == expected
    variant = read(**{"inductor_with_cudagraphs_torchbench_amp_inference_cuda_accuracy.csv": ACCURACY})
    assert variant.measurements[0].params["config"] == "with_cudagraphs"


@pytest.mark.parametrize("name_columns", [0, 3])
def test_a_joined_summary_does_not_count_models_twice(name_columns):
    names = [f"inductor_huggingface_{dtype}_training_xpu_accuracy.csv" for dtype in ("float32", "float16")]
    files = {name: ACCURACY.replace("\n", f",{name}" * name_columns + "\n") for name in names}
    results = read(zipped({"a_joined.csv": "".join(files.values())} | files))
    assert [model.params["dtype"] for model in results.measurements] == ["float16"] * 3 + ["float32"] * 3


def test_the_phase_times_beside_a_benchmark_add_no_models():
    results = read(ACCURACY, "dev,name,batch_size,GraphLowering.run\nxpu,Bert,1,4.9\n")
    assert len(results.measurements) == 3
    assert "input-1: skipped" in results.warnings[0]


@pytest.mark.parametrize(
    "saved",
    [
        ACCURACY.replace(",", ";").replace(".", ","),
        "sep=;\n" + ACCURACY.replace(",", ";"),
        ACCURACY.replace(",", "\t"),
        "Nightly results, by name\n\n" + ACCURACY.replace("\n", "\n\n") + ",,,,,,\nTotal,,,,790,4,43.75\n",
        ACCURACY.replace("name,", " Name ,").replace("compilation_latency", '"Compilation Latency"'),
    ],
)
def test_a_table_as_spreadsheets_save_it(saved):
    assert read(saved) == read(ACCURACY)


def test_a_cut_row_is_left_out():
    results = read(ACCURACY + "xpu,GPT,1,pass,70")
    assert len(results.measurements) == 3
    assert "line 5: it is cut short" in results.warnings[0]


def test_the_plain_csv_takes_optional_fields():
    [item] = read("Name,Kind,Seconds,cache_hits,outcome,params.target\nlink,Unit,1.5,3,OK,arm64\n").measurements
    expected = {
        "kind": "unit",
        "name": "link",
        "outcome": "passed",
        "seconds": 1.5,
        "cache_hits": 3,
        "params": {"target": "arm64"},
    }
    assert item.to_json() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name;seconds\na;1,234\n", "ambiguous"),
        ("name,seconds\na,1,5\n", "more cells than the header"),
        ("name,seconds,seconds\na,1,2\n", "two columns called 'seconds'"),
        ("name,millis\na,1\n", "its header lacks"),
        ("name,seconds,kind\na,1,job\n", '"kind" must be'),
        ('[{"name": "a", "seconds": NaN}]', "not nan"),
        ('[{"name": "a", "seconds": 1', "not valid JSON"),
    ],
)
def test_what_cannot_be_read_for_certain_is_named_and_not_guessed(text, cause):
    results = read(**{"times.csv": text})
    assert not [item for item in results.measurements if item.seconds is not None]
    assert cause in results.warnings[0]


@pytest.mark.parametrize("form", ["[{0}, {0}]", '{{"measurements": [{0}, {0}]}}', "{0}\n{0}\n"])
def test_plain_json_is_a_list_an_object_or_lines(form):
    assert rows(read(form.format('{"name": "a", "seconds": 1.5}'))) == [("a", None, 1.5)] * 2


def test_printed_results_read_back_the_same():
    printed = read(*one_of_each().values()).to_json()
    assert read(json.dumps(printed)).to_json() == printed


@pytest.mark.parametrize("start", ["[", '{"measurements": ['])
def test_cut_json_gives_the_records_before_the_cut(start):
    results = read(start + '{"name": "a", "seconds": 1},\n{"name": "b", "sec')
    assert [(item.name, item.seconds) for item in results.measurements] == [("a", 1)]
    assert "cut short" in results.warnings[0]
