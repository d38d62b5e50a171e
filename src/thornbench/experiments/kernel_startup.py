"""Run in a notebook's kernel before its first cell, so that a `!` line that fails stops the notebook.

IPython carries on, and the next cell could read a file that the previous draw left.
"""


def _stop_at_failed_shell_lines() -> None:
    from ipykernel import zmqshell
    from IPython.core import interactiveshell
    from IPython.utils import process

    def require_success(code: int) -> int:
        if code:
            raise OSError(f"a `!` line exited with code {code}. If it may fail, end it with `|| true`.")
        return code

    def output_of(command: str) -> str:
        output, errors, code = process.get_output_error_code(command)
        require_success(code or 0)
        return output + errors

    vars(zmqshell)["system"] = lambda command: require_success(process.system(command))
    vars(interactiveshell)["getoutput"] = output_of


if __name__ == "__main__":
    _stop_at_failed_shell_lines()
    del _stop_at_failed_shell_lines
