const js = require('@eslint/js');

const globals = [
  'AbortController', 'addEventListener', 'confirm', 'document', 'fetch', 'FormData', 'getSelection',
  'localStorage', 'location', 'matchMedia', 'Node', 'setTimeout', 'URL', 'URLSearchParams',
];

// Text that is parsed as HTML would let a message run script.
const markup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }));

module.exports = [
  js.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, 'readonly'])) },
    rules: { eqeqeq: 'error', 'prefer-const': 'error', 'no-restricted-properties': ['error', ...markup] },
  },
];
