# From the root of the checkout:
#   docker build -f packaging/Dockerfile -t keel .
FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    apt-get update && apt-get install -y --no-install-recommends /packages/keel_*.deb && \
    rm -rf /var/lib/apt/lists/*
COPY packaging/container-entry /usr/local/bin/
USER keel
WORKDIR /var/lib/keel
VOLUME /var/lib/keel
ENV KEEL_ADVERTISE=127.0.0.1
EXPOSE 9876 10909 10911 8081 5557
ENTRYPOINT ["container-entry"]
