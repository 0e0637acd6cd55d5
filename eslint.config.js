import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/vendor/", "target/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
  // The scripts of a page share one scope, which tsc checks.
  { files: ["**/web/**"], rules: { "no-undef": "off" } },
  {
    files: ["stats/web/**"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
