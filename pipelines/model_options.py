"""What the commands that can ask a model share. The names are repeated here so that --help imports nothing heavy."""

METHODS = ("solver", "llm", "agent", "solver+llm", "solver+agent")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
VERBOSITIES = ("low", "medium", "high")
UNSANDBOXED_HELP = (
    "If no sandbox works, run the agent's code with your own rights. An invoice's text can steer that code."
)
