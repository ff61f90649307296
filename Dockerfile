# rbacproof with the programs that it runs: helm, kustomize, and git for `diff --since`.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked

FROM alpine:3.22
# A mounted checkout belongs to another user, and git would refuse it.
RUN apk add --no-cache git helm kustomize && git config --system --add safe.directory '*'
COPY --from=build /source/target/dist/rbacproof /usr/local/bin/
WORKDIR /repository
ENTRYPOINT ["rbacproof"]
CMD ["scan"]
