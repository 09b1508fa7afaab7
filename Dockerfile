# The signaling server. See docs/deploy.md for its ports and settings.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY signaling signaling
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /instep-signal ./signaling/cmd/instep-signal

FROM scratch
# The certificates are for NATS over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /instep-signal /instep-signal
USER 65534:65534
EXPOSE 8080/tcp 8080/udp
ENTRYPOINT ["/instep-signal"]
