// Keep the slider and the threshold's field in step. The field is what is saved.
const slider = document.querySelector("[data-moves]");
if (slider) {
  const field = document.getElementById(slider.dataset.moves);
  const [least, most] = [Number(slider.min), Number(slider.max)];
  const decimals = Math.max(0, 3 - Math.round(Math.log10(most - least || 1)));
  slider.addEventListener("input", () => {
    field.value = Math.min(most, Math.max(least, slider.valueAsNumber.toFixed(decimals)));
  });
  field.addEventListener("input", () => (slider.value = field.value));
}
