// Ties each control to its option. The server makes the controls from the options' declarations.

import { find, findAll } from "./common.js";

const STEPS = 200; // of a slider

/** A wide range, such as -100 to 100 pixels, is spread so that the small values get most of the slider. */
function sliderScale(low, high) {
  const power = high - low > 5 ? 3 : 1;
  const root = (value) => Math.sign(value) * Math.abs(value) ** (1 / power);
  const span = root(high) - root(low);
  return {
    toStep: (value) => (STEPS * (root(value) - root(low))) / span,
    toValue: (step) => Number(((root(low) + (span * step) / STEPS) ** power).toFixed(2)),
  };
}

// Each takes a control's element and a function `edit(change, final)`, where `change` makes the option's new
// value from its old one. It returns a function that shows a value.
const WIDGETS = {
  slider(element, edit) {
    const [slider, field] = findAll("input", element);
    const { toStep, toValue } = sliderScale(Number(field.min), Number(field.max));
    const slide = (final) => {
      const value = toValue(slider.valueAsNumber);
      edit(() => value, final);
    };
    slider.addEventListener("input", () => slide(false));
    slider.addEventListener("change", () => slide(true));
    slider.addEventListener("dblclick", () => edit(() => undefined, true));
    field.addEventListener("change", ({ target: { value } }) => edit(() => value || undefined, true));
    return (given = element.dataset.default) => {
      const value = Number(given); // one that is unset, and has no default, rests at 0
      field.value = given === "" ? "" : value;
      slider.setAttribute("aria-valuetext", field.value || field.placeholder);
      // Small steps can round to one value, and the thumb must still get past them.
      if (toValue(slider.valueAsNumber) !== value && !slider.matches(":active")) slider.value = toStep(value);
    };
  },
  switch(element, edit) {
    const box = find("input", element);
    box.addEventListener("change", ({ target: { checked } }) => edit(() => checked, true));
    return (value = false) => (box.checked = value);
  },
  select(element, edit) {
    const field = find("select, input", element);
    field.addEventListener("change", ({ target: { value } }) => edit(() => value, true));
    return (value = element.dataset.default) => (field.value = value);
  },
  text: (element, edit) => WIDGETS.select(element, edit),
  checkboxes(element, edit) {
    const boxes = findAll("input", element);
    element.addEventListener("change", () => {
      const values = boxes.filter((box) => box.checked).map((box) => box.value);
      edit(() => values, true);
    });
    return (values = []) => boxes.forEach((box) => (box.checked = values.includes(box.value)));
  },
  list(element, edit) {
    const field = find("input", element);
    field.addEventListener("change", ({ target: { value } }) => {
      field.value = "";
      edit((values = []) => [...values, value], true);
    });
    return () => {};
  },
};

/** `edit(name, change, final)` is called for each use of a control. Returns a function that shows options. */
export function bindControls(edit) {
  const shows = findAll("[data-option]").map((element) => {
    const { option, widget } = element.dataset;
    return [option, WIDGETS[widget](element, (change, final) => edit(option, change, final))];
  });
  const chips = (options) =>
    findAll("[data-widget=list]").flatMap((element) => {
      const name = element.dataset.option;
      return (options[name] ?? []).map((value) => {
        const button = document.createElement("button");
        button.textContent = `${find("label", element).textContent} ${value}`;
        button.title = "Take this away";
        button.addEventListener("click", () => edit(name, (values) => values.filter((it) => it !== value), true));
        const item = document.createElement("li");
        item.append(button);
        return item;
      });
    });
  return (options) => {
    for (const [name, show] of shows) show(options[name]);
    find("#chips").replaceChildren(...chips(options));
  };
}
