const js = require('@eslint/js');

// Text that is parsed as HTML would let a message run script.
const markup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc'];

module.exports = [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'max-len': ['error', { code: 125 }],
      'no-shadow': 'error',
      // The type check knows the browser's globals.
      'no-undef': 'off',
      'no-restricted-properties': ['error', ...markup.map((property) => ({ property }))],
      'no-restricted-syntax': ['error', `Literal[value=/${markup.join('|')}/]`],
      'prefer-const': 'error',
    },
  },
];
