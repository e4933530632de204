# A simulated site with PostgreSQL and two drone agents. docs/drone-agents.md has the steps.
name: drone-mcp

x-agent: &agent
  build: {context: .., dockerfile: docker/agent.Dockerfile}
  environment:
    DRONE_MCP_WORKER_TOKEN: ${DRONE_MCP_WORKER_TOKEN:-}
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  configs: [{source: agent, target: /etc/drone-mcp/agent.yaml}]
  networks: [agents]
  depends_on: [gateway]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure  # not after a stop command
  stop_grace_period: 2m  # to finish the step and push

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: station
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in docker/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=station]
      interval: 2s
      retries: 30
    restart: unless-stopped

  station:
    build: {context: .., dockerfile: docker/station.Dockerfile}
    command: [up, --site, /etc/drone-mcp/site.yaml, --sim, site, --host, 0.0.0.0]
    environment:
      DRONE_MCP_DATABASE_URL: postgresql://station@database/station
      PGPASSWORD: ${POSTGRES_PASSWORD}
    configs: [{source: site, target: /etc/drone-mcp/site.yaml}]
    volumes: ["state:/state"]
    networks: [ros, database]
    depends_on:
      database: {condition: service_healthy}
    init: true
    restart: unless-stopped
    stop_grace_period: 5m  # to land what is flying

  # Whoever can reach DDS can fly, so the agents get two TCP ports and no network of the station's.
  gateway:
    image: nginx:1.28
    configs: [{source: gateway, target: /etc/nginx/nginx.conf}]
    networks: [ros, agents]
    ports: ["127.0.0.1:8750:8750", "127.0.0.1:8751:8751"]
    sysctls: {net.ipv4.ip_forward: 0}
    depends_on: [station]
    restart: unless-stopped

  agent-1:
    <<: *agent
    command: [--name, agent-1]
    volumes: ["agent-1:/workspace"]

  agent-2:
    <<: *agent
    command: [--name, agent-2]
    volumes: ["agent-2:/workspace"]

networks:
  ros: {internal: true}
  database: {internal: true}
  agents: {}  # with a way out, to the models' APIs and git hosts

volumes:
  database:
  state:
  agent-1:
  agent-2:

configs:
  agent: {file: agent.yaml}
  site: {file: site.yaml}
  gateway: {file: gateway.conf}
