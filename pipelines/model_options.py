"""What the commands that can ask a model share. The names are repeated here so that --help imports nothing heavy."""

METHODS = ("solver", "llm", "agent", "solver+llm", "solver+agent")
UNSANDBOXED_HELP = (
    "If no sandbox works, run the agent's code with your own rights. An invoice's text can steer that code."
)
