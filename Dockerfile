FROM python:3.14-slim AS build
RUN pip install --no-cache-dir "uv>=0.14,<0.15"
ENV UV_PROJECT_ENVIRONMENT=/opt/leadline UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --all-extras --no-install-project
COPY README.md ./
COPY alembic alembic
COPY app app
COPY client client
RUN uv sync --locked --no-dev --all-extras --no-editable

FROM python:3.14-slim
RUN useradd --uid 1000 leadline && install -d -o leadline -m 700 /data
COPY --from=build /opt/leadline /opt/leadline
ENV PATH=/opt/leadline/bin:$PATH LEADLINE_DATA_DIR=/data LEADLINE_LOG_FORMAT=json
USER leadline
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=20s CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/ready', timeout=25, trust_env=False).raise_for_status()"]
CMD ["leadline", "serve", "--host", "0.0.0.0"]
