const root = document.getElementById("api");

SwaggerUIBundle({
  domNode: root,
  url: "/openapi.json",
  validatorUrl: null,
  requestInterceptor(request) {
    request.headers["X-CSRF-Token"] = root.dataset.csrf;
    return request;
  },
});
