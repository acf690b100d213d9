// Left to itself, Swagger UI would send the schema's address to an outside validator.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#viewer",
  validatorUrl: null,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
});
