// The first page shows the purge's notice, and tells the head so. The argument is a link that signs in.
import assert from "node:assert/strict";
import { finish, see, visitor } from "./browser.js";

const page = await visitor(process.argv[2]);
await see(page, /will be purged soon/);
const told = page.waitForResponse(/\/purge\/seen$/);
await page.reload();
assert((await told).ok());
await finish();
