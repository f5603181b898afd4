# One image for every service and for the command line. Build it from the
# repository's root: docker build -f deploy/Dockerfile .
ARG GO_IMAGE=golang:1.26.8-alpine

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOWORK=off go build -trimpath -ldflags='-s -w' -o /out/usr/local/bin/rondo ./cmd/rondo \
 && mkdir -p /out/etc/ssl/certs /out/app/examples /empty \
 && cp /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ \
 && cp -r examples/events /out/app/examples/ \
 && cp LICENSE /out/app/ \
 && chmod -R a+rX /out

FROM scratch
COPY --from=build /out /
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
WORKDIR /app
ENV PATH=/usr/local/bin RONDO_HTTP_ADDR=0.0.0.0:8080
ENTRYPOINT ["rondo"]
CMD ["--help"]
