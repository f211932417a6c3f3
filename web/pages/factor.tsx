// The fields for a password and for the second factor.
import qrcode from "qrcode-generator";
import { Field } from "../form";
import { type View } from "../parts";

export function Secret({ secret, account }: { secret: string; account: string }): View {
    const code = qrcode(0, "M");
    code.addData(`otpauth://totp/${encodeURIComponent(account)}?secret=${secret}`);
    code.make();
    return (
        <>
            <p>
                Scan this with an authenticator app, or type in its key: <code>{secret}</code>
            </p>
            <img class="qr" src={code.createDataURL(4)} alt="The key as a QR code" />
        </>
    );
}

export const CodeField = (): View => (
    <Field
        label="Code"
        name="code"
        autocomplete="one-time-code"
        hint="Six digits from your app, or a recovery code."
        required
    />
);

export const RecoveryCodes = ({ codes, onDone }: { codes: string[]; onDone: () => void }): View => (
    <>
        <p>Keep these somewhere safe. Each works once, in place of a code.</p>
        <pre>{codes.join("\n")}</pre>
        <div class="row">
            <button class="primary" onClick={onDone}>
                I have saved them
            </button>
        </div>
    </>
);

export const NewPassword = (): View => (
    <Field
        label="New password"
        name="password"
        type="password"
        autocomplete="new-password"
        hint="At least 10 characters. A few words make a good one."
        required
    />
);
