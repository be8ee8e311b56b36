"""Call a function in a child process, so that a clip which crashes it or exhausts memory stops no other.

One child serves call after call, so torch and the networks are loaded once. `multiprocessing` would not do:
it runs the caller's script again in the child.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from matting_core.errors import InputError, Unavailable
from tasks.results.outcome import explain


class ProcessDied(InputError):
    """The child ended with no answer. The clip or the machine may be to blame."""


class Child:
    """A process that serves one call at a time. It is started when needed, and again after it has ended."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, *modules: str) -> "subprocess.Popen[bytes]":
        """Start the process unless it is running, and have it import `modules` meanwhile."""
        if not self._process or self._process.poll() is not None:
            self.stop()
            command = [sys.executable, "-P", "-m", __name__, *modules]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def call[T](
        self,
        function: Callable[..., T],
        *arguments: Any,
        report: Callable[..., None] | None = None,
        env: dict[str, str] | None = None,
    ) -> T:
        """`function(*arguments)`, with `env` added to this process's environment.

        With `report`, the function gets a last argument that calls it here. It may raise to stop the work.
        """
        process = self.start()
        assert process.stdin
        try:
            try:
                _send(
                    process.stdin, (os.environ | (env or {}), os.getcwd(), function, arguments, bool(report))
                )
            except BrokenPipeError:
                raise _death(process) from None
            while (message := _receive(process))[0] == "report":
                assert report
                report(*message[1])
        except BaseException:
            self.stop()
            raise
        kind, value = message
        if kind == "crash":  # it may have left the GPU or the heap unusable
            self.stop()
        if kind != "return":
            raise value
        return value


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _receive(child: "subprocess.Popen[bytes]") -> tuple[str, Any]:
    assert child.stdout
    try:
        return pickle.load(child.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise _death(child) from None


def _death(child: "subprocess.Popen[bytes]") -> ProcessDied:
    status = child.wait()
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return ProcessDied(f"the process that rendered it died ({cause}); it may need more memory")


def _serve() -> None:
    """The child: answer each call that arrives on standard input, and exit as soon as the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    answers, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # what a library prints must not end up among the answers
    calls = queue.SimpleQueue[Any]()
    gc.disable()  # the imports make millions of objects and free few
    with suppress(Exception):  # the call that needs the module names the fault
        for module in sys.argv[1:]:
            import_module(module)
    gc.freeze()
    gc.enable()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        except EOFError:
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)

    def answer(kind: str, value: object) -> None:
        with lock:
            _send(answers, (kind, value))

    threading.Thread(target=listen, daemon=True).start()
    while True:
        env, folder, function, arguments, reports = calls.get()
        os.environ.clear()
        os.environ.update(env)
        try:
            os.chdir(folder)
            answer("return", function(*arguments, *[lambda *values: answer("report", values)] * reports))
        except InputError as error:
            answer("raise", error)
        except Exception as error:  # not every library's exceptions can be pickled
            described = Unavailable(explain(error))
            described.add_note(traceback.format_exc())
            answer("crash", described)


if __name__ == "__main__":
    _serve()
