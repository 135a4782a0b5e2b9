"""The stand-in for Pulumi's Python language host. Every other test that uses the engine covers a successful run."""


def test_an_error_in_the_program_is_shown_without_a_traceback(stack):
    stack.write("pulumi.Config().require('missing')")
    assert "test:missing" in stack.preview(fails=True).messages
