// Fails if web/ has a form or a control that no browser test sets. See controls.js.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import ts from "typescript";

const SETTERS = { Form: "fillForm", form: "fillForm", input: "control", select: "control", textarea: "control" };

function* nodesOf(node) {
    yield node;
    for (const child of node.getChildren()) yield* nodesOf(child);
}

function* sourcesIn(directory, pattern) {
    const url = new URL(directory, import.meta.url);
    for (const file of readdirSync(url, { recursive: true }).filter((each) => pattern.test(each)))
        yield ts.createSourceFile(file, readFileSync(new URL(file, url), "utf8"), ts.ScriptTarget.Latest, true);
}

/** An element's name is a literal, or else the file gives its names as properties called form. */
function namesOf(element, source) {
    const name = element.attributes.properties.find((each) => each.name?.text === "name")?.initializer;
    if (name && ts.isStringLiteral(name)) return [name.text];
    const listed = [...nodesOf(source)].filter((node) => name && ts.isPropertyAssignment(node) && node.name.text === "form");
    assert(listed.length, `${source.fileName}: a <${element.tagName.text}> has no name`);
    return listed.map((node) => node.initializer.text);
}

const wanted = new Set();
for (const source of sourcesIn("../../web/", /(?<!^form)\.tsx$/))
    for (const node of nodesOf(source))
        if (ts.isJsxOpeningLikeElement(node) && Object.hasOwn(SETTERS, node.tagName.text))
            for (const name of namesOf(node, source)) wanted.add(`${SETTERS[node.tagName.text]} ${name}`);

const tested = new Set();
for (const source of sourcesIn("./", /\.js$/))
    for (const node of nodesOf(source)) if (ts.isCallExpression(node)) tested.add(`${node.expression.text} ${node.arguments[1]?.text}`);

assert(wanted.has("fillForm sign-in"), "the forms were not found");
assert.deepEqual([...wanted].filter((each) => !tested.has(each)), [], "no browser test has these calls");
