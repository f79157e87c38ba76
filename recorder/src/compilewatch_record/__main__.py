from compilewatch_record.cli import run

run()
