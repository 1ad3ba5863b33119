# Build from the repository's root:
#   docker build -f examples/serve/Dockerfile -t appweft-serve .
FROM golang:1.27-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/serve ./examples/serve

FROM alpine:3.22
RUN mkdir /data && chown 65532:65532 /data
COPY --from=build /out/serve /usr/local/bin/serve
# A number, so that an orchestrator can tell that it is not root.
USER 65532:65532
# The server does not start on this address without MCP_BEARER_TOKEN.
ENV MCP_TRANSPORT=http MCP_HTTP_HOST=0.0.0.0 MCP_HTTP_PORT=8080 TRIAGE_DIR=/data/triage
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s \
  CMD wget -q -Y off -O /dev/null "http://127.0.0.1:$MCP_HTTP_PORT/healthz" || exit 1
ENTRYPOINT ["serve"]
CMD ["agenda"]
