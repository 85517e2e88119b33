// Shows the OpenAPI document with Swagger UI.

import { darkTheme } from "./shared/dom.js";

const followTheme = () => document.documentElement.classList.toggle("dark-mode", darkTheme.matches);
darkTheme.addEventListener("change", followTheme);
followTheme();

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  defaultModelExpandDepth: 3,
  validatorUrl: null, // It would send the document's address to another host.
});
