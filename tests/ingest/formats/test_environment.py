from tests.ingest.formats.inputs import job_log, read, reader_of

HEAD, BASE, MERGE = "a1" * 20, "b2" * 20, "c3" * 20


def env_block(**variables):
    return "\n".join(["env:", *(f"  {key}: {value}" for key, value in variables.items()), "##[endgroup]"])


def test_the_runner_image_is_told_from_its_provisioner():
    log = job_log("Version: 20250912.392", "Image: ubuntu-24.04", "Version: 20250922.53.1")
    assert read(log).environment == {"runner_image": "ubuntu-24.04", "runner_image_version": "20250922.53.1"}


def test_versions_are_kept_from_env_blocks_and_assignments():
    block = env_block(TORCH_COMMIT_ID="2.6.0+xpu", NOTES="one\ntwo", GCC_VERSION=11, CUDA="12.4", JOBS=4)
    found = read(job_log(block, "+ export TRITON_COMMIT_ID=91b14bf", "DRIVER_VERSION=1.23")).environment
    assert found == {
        "TORCH_COMMIT_ID": "2.6.0+xpu",
        "GCC_VERSION": "11",
        "CUDA": "12.4",
        "TRITON_COMMIT_ID": "91b14bf",
        "DRIVER_VERSION": "1.23",
    }


def test_secrets_and_what_only_identifies_the_run_are_not_kept():
    block = env_block(
        HF_TOKEN="1.2", API_KEY_VERSION="abcdef1", LIB_VERSION="1.***", INDEX_VERSION="https://u:p@host/1",
        GITHUB_SHA="d4" * 20, COMMIT_SHA="d4" * 20, BUILD_DATE="2026.01.02", ADDRESS="10.0.0.1", TORCH_COMMIT=HEAD,
    )  # fmt: skip
    checkout = f"HEAD is now at {MERGE[:7]} Merge {HEAD} into {BASE}"
    assert read(job_log(block, checkout, f"Successfully installed app-1.0+g{MERGE[:9]}")).environment == {}


def test_packages_come_from_pip_and_uv_and_the_later_install_stands():
    log = job_log(
        "Requirement already satisfied: NumPy>=1 in ./venv (from torch) (2.1.0)",
        "  Building editable for app (pyproject.toml): started",
        "Successfully installed app-0.3 pytorch-triton-xpu-3.2.0 torch-2.8.0",
        "Installed 2 packages in 5ms\n - torch==2.8.0\n + torch==2.9.0+cpu",
        "Package  Version\n-------  -------\ntyping_extensions 4.1",
    )
    expected = {"numpy": "2.1.0", "triton": "3.2.0", "torch": "2.9.0+cpu", "typing-extensions": "4.1"}
    assert read(log).environment == expected


def test_a_log_names_its_artifacts_and_its_test_merge():
    results = read(
        job_log(
            f"HEAD is now at {MERGE[:7]} Merge {HEAD} into {BASE}",
            "Artifact my report has been successfully uploaded! Final size is 9 bytes. Artifact ID is 42",
            "Artifact old has been successfully uploaded!",
        )
    )
    assert (results.uploaded_artifacts, results.test_merge) == ([("my report", 42), ("old", None)], (HEAD, BASE))


def test_a_job_log_without_timings_is_readable_and_other_text_is_not():
    reader = reader_of(job_log("All checks passed!"))
    assert reader.readable
    assert "pass --junitxml" in reader.results().warnings[0]
    assert not reader_of("All checks passed!").readable


def test_a_job_that_prints_a_table_is_still_read_as_a_log():
    results = read(job_log("kind,name,seconds", "test,a,1", "Image: ubuntu-24.04"))
    assert (results.measurements, results.environment) == ([], {"runner_image": "ubuntu-24.04"})


def test_a_channel_and_a_file_are_no_versions_and_rustup_tells_the_real_one():
    block = env_block(
        toolchain="stable", PREPARE="6.12-part1.sh", SDK_VERSION="4.2.tar.gz", TORCH="2.6.0+cpu.cxx11.abi"
    )
    updated = (
        "  stable-x86_64-unknown-linux-gnu updated - rustc 1.91.2 (0123abcde 2026-01-05) (from rustc 1.90.0 (a b))"
    )
    assert read(job_log(block, updated)).environment == {"TORCH": "2.6.0+cpu.cxx11.abi", "rustc": "1.91.2"}
