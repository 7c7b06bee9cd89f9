# From the top of the tree: docker build -f packaging/kubernetes/Dockerfile -t stackpeek .
FROM debian:12 AS build
COPY . /source
WORKDIR /source
RUN apt-get update && xargs apt-get install -y --no-install-recommends <scripts/packages/build.txt
RUN meson setup /build --prefix /usr/local -Dtests=false && DESTDIR=/image meson install -C /build

FROM debian:12-slim
RUN apt-get update && \
    apt-get install -y --no-install-recommends libinih1 libncursesw6 libunwind8 libzydis4.0 && \
    rm -r /var/lib/apt/lists/*
COPY --from=build /image/usr/local/bin /usr/local/bin
ENTRYPOINT ["stackpeekd"]
