// Keep the slider and the threshold's field in step. The field is what is saved.
const slider = document.querySelector("[data-moves]");
if (slider) {
  const field = document.getElementById(slider.dataset.moves);
  const [least, most] = [Number(slider.dataset.least), Number(slider.dataset.most)];
  const step = (most - least) / slider.max;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(step || 1)));
  const follow = () => (slider.value = (field.value - least) / step);
  slider.addEventListener("input", () => {
    const rounded = (least + slider.value * step).toFixed(decimals);
    field.value = Math.min(most, Math.max(least, rounded));
    slider.ariaValueText = field.value;
  });
  field.addEventListener("input", follow);
  follow();
}
