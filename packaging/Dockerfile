# `./dev package image` builds this without Docker, and supplies the first stage's result itself.
# With Docker, run this from the root of the checkout:
#   docker build -f packaging/Dockerfile -t keel .
FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package image-files

FROM scratch
COPY --from=build /src/build/packages/image-files /
# Copying an empty folder makes one that belongs to the user, with no need to run anything.
COPY --from=build --chown=10001:10001 /src/build/packages/image-files/tmp /var/lib/keel
USER 10001:10001
WORKDIR /var/lib/keel
VOLUME /var/lib/keel
ENV PATH=/usr/local/bin:/usr/bin:/bin KEEL_ADVERTISE=127.0.0.1
EXPOSE 9876 10909 10911 8081 5557
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s \
  CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:5557/readyz"]
ENTRYPOINT ["container-entry"]
