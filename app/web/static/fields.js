// From a form's fields to a request's body.

export function typedValue(field) {
  if (field.dataset.type === "object") return field.checked ? {} : null;
  if (field.type === "checkbox") return field.checked;
  if (field.multiple) return field.value ? [...field.selectedOptions].map((each) => each.value) : null;
  if (field.value === "") return null;
  if (field.type === "number") return field.valueAsNumber;
  return field.type === "datetime-local" ? `${field.value}Z` : field.value;
}

export function shownValue(field) {
  if (field.options) return [...field.selectedOptions].map((each) => each.value).join("\n");
  return field.type === "checkbox" ? field.checked : field.value;
}

export function defaultValue(field) {
  if (!field.options) return field.type === "checkbox" ? field.defaultChecked : field.defaultValue;
  const chosen = [...field.options].filter((each) => each.defaultSelected);
  return (chosen.length || field.multiple ? chosen : [field.options[0]]).map((each) => each?.value).join("\n");
}

// An error of the page's own, which belongs at a field.
export class FieldError extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

function parsed(field) {
  try {
    const value = JSON.parse(field.value);
    if (value?.constructor === Object) return value;
  } catch {}
  throw new FieldError(field, 'This is not a JSON object, such as {"seed": 1}.');
}

// A name that holds a comma stands in double quotes.
function names(text) {
  const found = [...text.matchAll(/\s*(?:"([^"]*)"|([^,]+))\s*,?/g)].map(([, quoted, bare]) => quoted ?? bare.trim());
  return found.filter(Boolean);
}

function asObject(fields) {
  const object = {};
  for (const field of fields) {
    const value = typedValue(field);
    const [outer, inner] = field.name.split(".");
    if (field.dataset.type === "ids") (object[outer] ??= []).push(...(value ? [Number(field.value)] : []));
    else if (field.dataset.type === "names") object[outer] = value && names(value);
    else if (value === null) continue;
    else if (field.dataset.type === "fields") Object.assign(object, parsed(field));
    else if (inner) (object[outer] ??= {})[inner] = value;
    else object[outer] = value;
  }
  return object;
}

export const typedScores = (form) => [...form.querySelectorAll("[data-submission]")].filter((box) => box.value.trim());

export const BODIES = {
  json: (fields) => ({ body: JSON.stringify(asObject(fields)) }),
  changes(fields) {
    const changed = fields.filter((field) => shownValue(field) !== defaultValue(field));
    const valueOf = (field) => (field.dataset.type === "part" && field.value ? parsed(field) : typedValue(field));
    return { body: JSON.stringify(Object.fromEntries(changed.map((field) => [field.name, valueOf(field)]))) };
  },
  token: ([field]) => ({ headers: { Authorization: `Bearer ${field.value.trim()}` } }),
  text(fields) {
    const { text, ...query } = asObject(fields);
    return { body: text, query };
  },
  // As a table of one column, which is named like the field.
  lines([field]) {
    const lines = field.value.split("\n").filter((line) => line.trim());
    return { body: [field.name, ...lines].map((line) => `"${line.replaceAll('"', '""')}"`).join("\n"), lines: [null, null, ...lines.map(() => field)] };
  },
  file(fields) {
    const isPart = (field) => field.type === "file" || field.dataset.type === "part";
    const body = new FormData();
    for (const field of fields.filter((each) => isPart(each) && each.value)) {
      body.append(field.name, field.files?.[0] ?? JSON.stringify(parsed(field)));
    }
    return { body, query: asObject(fields.filter((field) => !isPart(field))) };
  },
  // As a table, so that the service reads typed numbers as it reads any others.
  scores(_, form) {
    const filled = typedScores(form);
    if (!filled.length) throw new Error("Type at least one score.");
    const rows = filled.map((box) => `${box.dataset.submission}\t${box.value.replace(/["\t]/g, "")}`);
    return { body: ["submission\tpublic_score", ...rows].join("\n"), lines: [null, null, ...filled] };
  },
};
