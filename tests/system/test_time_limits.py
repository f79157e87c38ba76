"""A handler that hangs without touching a socket."""

import json
import os

from tests.support.builders import job
from tests.support.product import wait_for

HANGING = """
import time

from django.utils import module_loading

from ingest import queues

queues.LIMIT_SECONDS[queues.Queue.ANALYSIS], queues.SHIFT_SECONDS, queues.GRACE_SECONDS = 1, 2, {grace}
real = module_loading.import_string
module_loading.import_string = lambda path: (lambda _: time.sleep(600)) if path.endswith(".arrange") else real(path)
"""


def hang(product, grace):
    folder = product.write("hanging/sitecustomize.py", HANGING.format(grace=grace)).parent
    product.env["PYTHONPATH"] = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])


def test_it_ends_a_command_and_is_stopped_by_celery_under_serve(product):
    hang(product, grace=0)
    done = product.run("load", "-", stdin=json.dumps(job(0)), status=1)
    assert "'arrange 1' does not end" in done.stderr

    hang(product, grace=120)
    with product.serve() as server:
        wait_for(lambda: "arrange 1 ran out of time: It was stopped at its time limit" in server.log.read_text())
