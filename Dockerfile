# The `toolwright` command, as a user that is not root. Put your config and its tools in /app.
FROM node:24-bookworm-slim AS build
WORKDIR /opt/toolwright
COPY package.json package-lock.json ./
# Every native dependency ships prebuilt.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
# Temporal's native client reads the system's certificates.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/toolwright
COPY --from=build /opt/toolwright/node_modules node_modules
COPY --from=build /opt/toolwright/dist dist
COPY package.json LICENSE ./
COPY bin bin
COPY examples examples
RUN ln -s /opt/toolwright/bin/toolwright.js /usr/local/bin/toolwright && install -d -o node -g node /app
ENV NODE_ENV=production
WORKDIR /app
USER node
ENTRYPOINT ["toolwright"]
CMD ["worker"]
