"""Stops a worker at a known point of its work, by keeping GitHub's answer from it."""

import re
import threading
from contextlib import contextmanager

from tests.support.github import GitHub


class Gate:
    def __init__(self, pattern, times):
        self.pattern, self.times = pattern, times
        self.held = []
        self.opened = threading.Event()


class GatedGitHub(GitHub):
    """A held request has taken effect: only its answer is late."""

    def __init__(self):
        super().__init__()
        self._gates = []

    @contextmanager
    def holding(self, pattern, times=1):
        self._gates.append(gate := Gate(pattern, times))
        try:
            yield gate
        finally:
            self._gates.remove(gate)
            gate.opened.set()

    def answer(self, request):
        with self.lock:
            response = super().answer(request)
            fitting = (gate for gate in self._gates[:] if re.search(gate.pattern, str(request)))
            if gate := next((gate for gate in fitting if len(gate.held) < gate.times), None):
                gate.held.append(request)
        if gate:
            gate.opened.wait()
        return response
