# Both agents of compose.yaml. config/drone-agent.example.yaml has every setting.
name: agent
station:
  url: http://gateway:8750
providers:
  - name: claude
    env_key: ANTHROPIC_API_KEY
    models: [claude-sonnet-5-6]
workspace: /workspace
