from tests.agents.scripted import model_server  # noqa: F401
