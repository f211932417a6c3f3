// Starts Debian's Chromium, or its Firefox if $TARN_TEST_BROWSER is "firefox". Either reaches only loopback, and trusts
// the certificate authorities in ~/.pki/nssdb.
import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync, cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { chromium, firefox } from "playwright-core";

export const browserName = process.env.TARN_TEST_BROWSER || "chromium";

const launchChromium = () =>
    chromium.launch({
        executablePath: "/usr/bin/chromium",
        args: ["--no-proxy-server", "--disable-background-networking", "--host-resolver-rules=MAP *localhost 127.0.0.1, MAP * ~NOTFOUND"],
    });

/** Playwright's own preferences turn off updates, Safe Browsing, studies and the upload of telemetry. These add the rest. */
const NO_BACKGROUND_REQUESTS = {
    "app.normandy.enabled": false,
    "browser.region.network.url": "",
    "browser.region.update.enabled": false,
    "browser.topsites.contile.enabled": false,
    "dom.push.connection.enabled": false,
    "extensions.blocklist.enabled": false,
    "extensions.systemAddon.update.enabled": false,
    "media.peerconnection.enabled": false,
    "network.captive-portal-service.enabled": false,
    "network.dns.disablePrefetch": true,
    "network.dns.native_https_query": false,
    "network.trr.mode": 5,
    "security.OCSP.enabled": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.server": "",
    "toolkit.telemetry.unified": false,
};

/** Preferences that send all but loopback to a proxy of this process, which hangs up. */
async function refusingProxy() {
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1").unref();
    await once(server, "listening");
    return {
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": server.address().port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": server.address().port,
        "network.proxy.allow_bypass": false,
        "network.proxy.failover_direct": false,
    };
}

/**
 * Playwright sets the colour scheme of each new context, with a command that Firefox 153 does not have. It offers no
 * option against that, so this reaches into it, and sends a command without effect in that one's place.
 */
function leaveColorSchemeAlone() {
    const driver = firefox._connection.toImpl(firefox)._bidiFirefox;
    const connect = driver.connectToTransport.bind(driver);
    driver.connectToTransport = (transport, options) => {
        const send = transport.send.bind(transport);
        transport.send = (message) =>
            send(message.method === "emulation.setMediaFeaturesOverride" ? { ...message, method: "session.status", params: {} } : message);
        return connect(transport, options);
    };
}

/** The channel makes Playwright speak WebDriver BiDi, so it needs no patched Firefox. */
async function launchFirefox() {
    const profile = mkdtempSync(`${tmpdir()}/firefox-`);
    const authorities = `${homedir()}/.pki/nssdb`;
    if (existsSync(authorities)) cpSync(authorities, profile, { recursive: true, filter: (path) => !path.endsWith("pkcs11.txt") });
    leaveColorSchemeAlone();
    const launching = firefox.launchPersistentContext(profile, {
        channel: "moz-firefox",
        executablePath: "/usr/bin/firefox-esr",
        // Without this variable, a released Firefox ignores services.settings.server.
        env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
        firefoxUserPrefs: { ...NO_BACKGROUND_REQUESTS, ...(await refusingProxy()) },
    });
    // Playwright's own handler, which ends Firefox, must come first.
    const removeAtExit = () => process.on("exit", () => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));
    return (await launching.finally(removeAtExit)).browser();
}

export function launch() {
    const launcher = { chromium: launchChromium, firefox: launchFirefox }[browserName];
    assert(launcher, `TARN_TEST_BROWSER is "${browserName}", and must be chromium or firefox`);
    return launcher();
}

/** Runs STEPS, which need something that only Chromium's driver can do. Elsewhere, bats reports WHAT as skipped. */
export async function onlyInChromium(what, steps) {
    if (browserName === "chromium") await steps();
    else appendFileSync(`${homedir()}/skipped`, `${what}\n`);
}

/** PAGE as a PDF on A4 or Letter. Playwright gives Firefox the paper's size in inches, and Firefox takes it for centimetres. */
export function print(page, format) {
    const [width, height] = { A4: [21, 29.7], Letter: [21.59, 27.94] }[format];
    return page.pdf(browserName === "chromium" ? { format } : { width: `${width}in`, height: `${height}in` });
}
