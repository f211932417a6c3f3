// people.js [STEP...]: a newcomer, a teacher and an administrator get by without a terminal.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { as, fill, finish, follow, inspect, portal, press, see, tarn, until, visitor } from "./browser.js";
import { control } from "./controls.js";
import { lastMail, readPlain, runSteps, signedIn } from "./steps.js";

const course = `c${process.pid}`;
const email = `${course}@example.org`;
const PASSWORD = "tall green ladder";
const OTHER_PASSWORD = "short blue stairs";
tarn("project", "create", course, "--leader", "demo1", "--course", "--ends", "2099-01-01");
const teacher = await signedIn("demo1");
const student = await visitor(`${portal}/signup`);
const linkIn = (to) => lastMail(to).body.match(/https:\S+/)[0].replace(/^https:\/\/[^/]+/, portal);

async function signIn(password) {
    await fill(student, { "User name or email": email, Password: password });
    await press(student, "Sign in");
}

await runSteps({
    async newcomer() {
        const { code } = JSON.parse(tarn("project", "code", course, "--json"));
        await fill(student, { "Full name": "Noor Haddad", Email: email });
        await press(student, "Send me a link");
        await see(student, "on its way");
        await student.goto(linkIn(email));
        await fill(student, { "New password": PASSWORD });
        await press(student, "Continue");
        await see(student, "Join a project");
        await student.reload();
        await fill(student, { Project: `${course} `, "Join code": code });
        await press(student, "Ask to join");
        await see(student, "have your request");
        await follow(student, "Sign in");
        await signIn(PASSWORD);
        await readPlain(student.getByRole("alert"), /wait/);

        await teacher.reload();
        await see(teacher, "for your answer");
        await teacher.goto(linkIn("demo1@example.org"));
        await fill(teacher, { "Your answer": "Which section?" });
        await press(teacher, "Reply");
        await until(() => lastMail(email).body.includes("Which section?"));
        await student.goto(linkIn(email));
        await fill(student, { "A message to the leaders": "Tuesday's" });
        await press(student, "Send");
        await until(() => lastMail("demo1@example.org").body.includes("Tuesday's"));
        await inspect(student, "application");
    },

    async roster() {
        const file = `${process.env.HOME}/class.csv`;
        const others = Array.from({ length: 23 }, (_, each) => `Student ${each},${course}-${each}@example.org`);
        await teacher.goto(`${portal}/projects/${course}`);
        writeFileSync(file, "Name,Email\nNoor Haddad,no address\n");
        await control(teacher, "roster").setInputFiles(file);
        await readPlain(teacher.getByRole("alert"), /no address/);
        writeFileSync(file, ["Name,Email", `王小明,${process.pid}77@example.org`, `Noor Haddad,${email}`, ...others].join("\n"));
        await control(teacher, "roster").setInputFiles(file);
        await see(teacher, "1–20 of 25");
        assert.equal(await teacher.getByRole("alert").count(), 0);
        assert.match(await teacher.getByRole("row", { name: "王小明" }).innerText(), new RegExp(`as \\w+${process.pid}77`));
        await teacher.getByRole("row", { name: "王小明" }).scrollIntoViewIfNeeded();
        await inspect(teacher, "roster");
        await press(teacher, "Enrol 25");
        await teacher.getByRole("button", { name: "Enrol 25" }).waitFor({ state: "detached" });
        assert.match(lastMail(`${course}-0@example.org`).body, /browser, choose a password within \d+ days:\n {2}https:.*\n\nWith a terminal/);
        await student.goto(portal);
        await signIn(PASSWORD);
        await student.getByRole("heading", { name: "Overview" }).waitFor();
    },

    async budget() {
        tarn("project", "budget", course, "10", "--per", "month");
        await teacher.goto(`${portal}/projects/${course}`);
        await see(teacher, /^From .* until /);
        await inspect(teacher, "budget");
        await follow(teacher, "Ask for more hours");
        await until(async () => (await control(teacher, "project").inputValue()) === course);
    },

    async password() {
        await student.goto(`${portal}/account`);
        await fill(student, { "What it is for": "laptop" });
        await press(student, "Make a token");
        await see(student, "Copy it now");
        await fill(student, { "Old password": PASSWORD, "New password": OTHER_PASSWORD });
        await press(student, "Set password");
        await student.getByRole("heading", { name: "Sign in" }).waitFor();
        await readPlain(student.getByRole("status"), /password/);
        await follow(student, "No password, or forgot it?");
        await fill(student, { Email: email });
        await press(student, "Send me a link");
        await until(() => lastMail(email).body.includes("/reset/"));
        await student.goto(linkIn(email));
        await fill(student, { "New password": PASSWORD });
        await press(student, "Set it");
        await readPlain(student.getByRole("status"), /token/);
        await student.goto(`${portal}/account`);
        await signIn(PASSWORD);
    },

    async secondFactor() {
        const setUp = async (seconds) => {
            await press(student, "Set it up");
            const secret = await student.locator("form[name=set-up-second-factor] code").innerText();
            const moment = `@${Math.floor(Date.now() / 1000) + seconds}`;
            await fill(student, { Code: execFileSync("oathtool", ["--totp", "-b", "-N", moment, secret], { encoding: "utf8" }).trim() });
            await press(student, "Verify");
            const codes = (await student.locator("pre").innerText()).split("\n");
            await press(student, "I have saved them");
            await see(student, `${codes.length} recovery codes left`);
            return codes;
        };
        const [recovery] = await setUp(0);
        await fill(student, { Code: "000000" });
        await press(student, "Remove it");
        await readPlain(student.getByRole("alert"), /code/);
        await fill(student, { Code: recovery });
        await press(student, "Remove it");
        await until(() => lastMail(email).subject.includes("second factor was removed"));
        await setUp(30);
        const root = await visitor(tarn("portal", "url"));
        await root.goto(`${portal}/admin?show=People`);
        await root.getByRole("searchbox").fill(email);
        await root.getByRole("button", { name: /^Remove second factor/ }).click();
        await until(() => lastMail(email).body.includes("removed by tarn-operator"));
        await press(root, "Audit log");
        await root.getByRole("searchbox").fill("TOTP RESET");
        await root.setViewportSize({ width: 390, height: 800 });
        await root.getByRole("cell", { name: "user totp reset" }).first().waitFor();
        await inspect(root, "audit");
    },

    async member() {
        await student.goto(`${portal}/admin`);
        await see(student, "This page is for the cluster's administrators.");
        await student.goto(`${portal}/projects/${course}`);
        await press(student, "Leave this project");
        await student.waitForURL(`${portal}/projects`);
        assert(!as("demo1", "tarn", "project", "members", course).includes(email));
        await press(teacher, "Close");
        await teacher.goto(`${portal}/projects/${course}`);
        await press(teacher, "Leave this project");
        await readPlain(teacher.getByRole("alert"), "first make another member a leader");
    },
});
await finish();
