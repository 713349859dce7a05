# From the project's root: docker build -f examples/kubernetes/Dockerfile -t mcpvouch .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/mcpvouch /usr/local/bin/mcpvouch
USER 65532:65532
ENTRYPOINT ["mcpvouch"]
