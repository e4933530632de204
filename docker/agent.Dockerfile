# A drone agent. It has no ROS. Build it from the repository's root.
FROM node:22-bookworm-slim

# The releases that docs/drone-agents.md names. Leave it empty for local models alone.
ARG LLM_PROGRAMS="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0"

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client python3-venv \
    && rm -rf /var/lib/apt/lists/*
RUN if [ -n "$LLM_PROGRAMS" ]; then npm install --global $LLM_PROGRAMS && npm cache clean --force; fi

RUN --mount=type=bind,target=/source,rw \
    python3 -m venv /opt/drone-mcp \
    && DRONE_MCP_NO_ROS=1 /opt/drone-mcp/bin/pip install --no-cache-dir /source \
    && install -d -o node /workspace

ENV PATH=/opt/drone-mcp/bin:$PATH
USER node
ENTRYPOINT ["drone-mcp", "agent", "--config", "/etc/drone-mcp/agent.yaml"]
