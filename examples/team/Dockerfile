FROM python:3.13-slim
COPY pyproject.toml package.json README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir /source && useradd --create-home sounder
USER sounder
HEALTHCHECK CMD ["python", "-c", "import urllib.request as it; it.urlopen('http://127.0.0.1:8890/healthz')"]
CMD ["dsh-sounder", "serve", "--host", "0.0.0.0", "--config", "/etc/sounder.yml"]
