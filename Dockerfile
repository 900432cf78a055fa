FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY app app
COPY client client
COPY launcher launcher
COPY migrations migrations
RUN python -m venv --without-pip /opt/voiceid
RUN python -m pip --python /opt/voiceid install --no-cache-dir --constraint requirements.lock .

FROM python:3.14-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data voiceid \
    && install --directory --owner voiceid --mode 700 /data
COPY --from=build /opt/voiceid /opt/voiceid
ENV PATH=/opt/voiceid/bin:$PATH VOICEID_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["voiceid", "serve", "--host", "0.0.0.0", "--port", "8000"]
