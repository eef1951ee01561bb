// Hands a view's forms to Python. Gradio provides `element`, `trigger` and `watch`.
let submitted;

element.addEventListener("submit", (event) => {
  event.preventDefault();
  submitted = event.target;
  trigger("submit", { form: Object.fromEntries(new FormData(submitted, event.submitter)) });
});

// A refused form changes nothing, so what was typed in it stays.
watch("value", () => {
  submitted?.reset();
  submitted = undefined;
});
