FROM python:3.13-slim AS build
RUN python -m venv /opt/compilewatch
WORKDIR /source
# The dependencies change less often than the code, so they get a layer of their own.
COPY requirements.txt .
RUN /opt/compilewatch/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/compilewatch/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
COPY --from=build /opt/compilewatch /opt/compilewatch
RUN useradd --uid 1000 --create-home compilewatch && install -d -o compilewatch -m 700 /data
USER compilewatch
WORKDIR /data
ENV PATH=/opt/compilewatch/bin:$PATH COMPILEWATCH_HOME=/data PYTHONUNBUFFERED=1
EXPOSE 8000
ENTRYPOINT ["compilewatch"]
CMD ["serve", "--host", "0.0.0.0"]
