// Start Swagger UI. Its requests go to wherever this page came from, since a proxy may have put a path in front.
const spec = await (await fetch("openapi.json")).json();
spec.servers = [{ url: new URL(".", location).href.slice(0, -1) }];
SwaggerUIBundle({ spec, dom_id: "#docs", deepLinking: true, tryItOutEnabled: true, validatorUrl: null });
